"""The vehicle's hardware: cameras, navigation, triggers and health."""
