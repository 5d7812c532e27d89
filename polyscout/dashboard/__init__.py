"""The Streamlit app. It only shows what the API gives it."""
