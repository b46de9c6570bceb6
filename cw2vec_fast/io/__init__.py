"""Input streams, atomic outputs, tables and safetensors files."""
