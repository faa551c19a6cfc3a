"""Why a student has their risk: rule chain, SHAP, LIME and what-if plans."""
