"""The engine, the registry resolver and calibration. No method is known here by name."""
