"""Nightly early warning for students at risk, with exact reasons and a next step."""
