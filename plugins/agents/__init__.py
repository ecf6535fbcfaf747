"""The built-in agents and routers."""
