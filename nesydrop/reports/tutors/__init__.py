"""The pages that tutors and module teams read."""
