"""The Curvewise dashboard: streamlit run dashboard.py"""

if __name__ == "__main__":  # a worker process imports this file too
    from curvewise._app.main import main

    main()
