from killick_core.jsonish import arguments, string, table

__all__ = ["arguments", "string", "table"]
