"""The seven OULAD tables: their schema, reading, validation, download and simulation."""
