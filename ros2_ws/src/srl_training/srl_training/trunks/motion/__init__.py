"""The trunk that follows one small thing by its motion, whatever its colour."""
