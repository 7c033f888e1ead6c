# Gives the Python environment $1 a launcher with a Vulkan device. tools/runtimes runs this.
set -euo pipefail

venv="$1"
vulkan="$("$(dirname "${BASH_SOURCE[0]}")/../prefix" webgpu)"

# The provider must find the loader, and none of the other libraries that lie beside it.
mkdir "$venv/lib/vulkan"
ln -s "$vulkan/lib/libvulkan.so.1" "$venv/lib/vulkan"
cat >"$venv/bin/launch" <<END
#!/usr/bin/env bash
export ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1 LD_LIBRARY_PATH=$(printf %q "$venv/lib/vulkan")
export VK_DRIVER_FILES=$(printf %q "$vulkan"/share/vulkan/icd.d/lvp_icd.*.json)
exec $(printf %q "$venv/bin/python") "\$@"
END
chmod +x "$venv/bin/launch"
