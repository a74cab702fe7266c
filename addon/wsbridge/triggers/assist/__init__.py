"""Home Assistant's built-in sentences as a trigger, and the rules that make them safe."""
