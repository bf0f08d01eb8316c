# Sourced by colcon's install/setup.sh. `ros2` and `colcon` run on the system's Python, which
# cannot see the libraries that pip put in the active virtual environment. This lets it.
if [ -n "${VIRTUAL_ENV:-}" ]; then
    for _swarm_site in "$VIRTUAL_ENV"/lib/python3*/site-packages; do
        case ":${PYTHONPATH:-}:" in
        *":$_swarm_site:"*) ;;
        *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$_swarm_site" ;;
        esac
    done
    unset _swarm_site
fi
