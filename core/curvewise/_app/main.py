"""The frame around every page."""

import streamlit as st

from curvewise._app.launch import Opening


def main(opening: Opening | None = None) -> None:
    st.set_page_config(page_title="Curvewise", layout="wide")
