# Sourced by install/setup.bash.

# `ros2 run` looks for the command in lib/srl, and a shell must find it too.
case ":$PATH:" in
  *":$COLCON_CURRENT_PREFIX/lib/srl:"*) ;;
  *) export PATH="$COLCON_CURRENT_PREFIX/lib/srl:$PATH" ;;
esac

# `ros2` loads launch files under the system's Python, whichever virtual environment is active.
# So show it the one that built srl, or the active one if the system's own `colcon` did.
_srl_venv=$(sed -n '1s|^#!\(.*\)/bin/[^/]*$|\1|p' "$COLCON_CURRENT_PREFIX/lib/srl/srl")
[ -f "$_srl_venv/pyvenv.cfg" ] || _srl_venv=${VIRTUAL_ENV:-}
if [ -n "$_srl_venv" ]; then
  _srl_packages=$("$_srl_venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')
  # Last, as in the virtual environment itself: after ROS and the workspace.
  case ":${PYTHONPATH:-}:" in
    *":$_srl_packages:"*) ;;
    *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$_srl_packages" ;;
  esac
fi
unset _srl_venv _srl_packages
