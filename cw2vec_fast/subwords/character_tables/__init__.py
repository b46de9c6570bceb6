"""Character decomposition tables: strokes, radicals, components and jamo."""
