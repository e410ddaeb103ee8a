"""The Python probe. Only `engines` imports a framework, and only `sample_file` needs numpy."""
