"""Plain rules that may overrule the guidance. The safety filter checks all but the swerve."""
