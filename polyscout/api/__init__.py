"""The verbs. `polyscout` exports them, and the command line is a thin layer over them."""
