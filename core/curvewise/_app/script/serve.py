"""What `launch` has Streamlit run. It has a folder to itself, because Streamlit puts a script's folder on sys.path."""

import json
import sys

if __name__ == "__main__":  # a worker process imports this file too
    from curvewise._app.launch import Opening
    from curvewise._app.main import main

    main(Opening(**json.loads(sys.argv[1])))
