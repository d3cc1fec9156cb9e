"""Files as every layer keeps them: TOML, Python expressions, atomic saves, format numbers and the cache folder."""
