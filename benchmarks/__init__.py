"""Measurements of speed and of real-data figures. `make bench DATA=drop` runs the timings."""
