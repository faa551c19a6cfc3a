"""Why a student has their risk: rule chain, SHAP, LIME and what-if plans."""

__all__ = ["explanations", "lime", "plans", "results", "shap", "situation", "wording"]
