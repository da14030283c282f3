"""The built-in policies, forecasts, and the bridges to and from pybatsim."""
