"""The Gradio app, which is also the Space."""
