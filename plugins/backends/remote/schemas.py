"""A JSON schema in the subset that providers' strict modes accept."""

from typing import Any

LENGTHS = frozenset({"minLength", "maxLength"})
BOUNDS = LENGTHS | {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems"),
}


def strict(schema: Any, unsent: frozenset[str]) -> Any:
    """Objects are closed and every field is required. `unsent` keywords become description."""
    if isinstance(schema, list):
        return [strict(item, unsent) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs"):
            result[keyword] = {name: strict(inner, unsent) for name, inner in value.items()}
        elif keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
            result[keyword] = strict(value, unsent)
        elif keyword not in unsent and keyword != "default":
            result[keyword] = value
    if "properties" in result:
        result |= {"required": list(result["properties"]), "additionalProperties": False}
    if hints := ", ".join(f"{name}: {value}" for name, value in schema.items() if name in unsent):
        result["description"] = f"{schema.get('description', '')} ({hints})".lstrip()
    return result
