"""The backend `server`: starts an OpenAI-compatible server, and times requests to it."""
