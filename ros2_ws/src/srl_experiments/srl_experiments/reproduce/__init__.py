"""The paper's experiments, beside baselines, in one report."""
