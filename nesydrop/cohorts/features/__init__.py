"""Every student feature, declared once with its name, unit and label. `catalogue` gathers them."""

__all__ = ["background", "catalogue"]
