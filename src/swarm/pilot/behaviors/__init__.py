"""Plain rules that may overrule the guidance. The safety filter checks their output too."""
