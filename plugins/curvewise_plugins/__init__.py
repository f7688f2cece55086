"""The built-in model families. Each uses only `curvewise.plugin`, as any other plugin does."""
