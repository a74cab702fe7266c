"""The root config, the service, the offline runner and the command line."""
