"""Graph networks on JAX."""

import os

os.environ.setdefault("JAX_PLATFORMS", "cpu")  # Else JAX probes for cloud accelerators.
