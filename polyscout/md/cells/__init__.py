"""Periodic cells of many chains or molecules, which the amorphous and cooling protocols share."""
