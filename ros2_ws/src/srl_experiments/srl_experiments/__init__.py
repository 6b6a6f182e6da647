"""The paper: its reproduction, the baselines and the hand-built tracker."""
