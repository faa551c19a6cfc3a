"""Plans: what a student could do in the coming days."""
