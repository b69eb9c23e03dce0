"""The files of an export."""

from importlib.resources import files
from string import Template

from demac_runtime.fpga import registers

from ..config import Config
from ..identity import build_id
from ..verilog import TOP, export
from . import header, svd

NAMES = {"verilog": f"{TOP}.v", "header": f"{TOP}.h", "svd": f"{TOP}.svd", "core": f"{TOP}.core"}


def contents(config: Config, base: int) -> dict[str, str]:
    """Each file's text, by its name. `base` is the registers' address, which only the SVD gives."""
    core = Template(files(__package__).joinpath("template.core").read_text()).substitute(
        top=TOP, version=registers.VERSION, cores=config.cores, build_id=f"{build_id(config):08x}"
    )
    return {
        NAMES["verilog"]: export(config).read_text(),
        NAMES["header"]: header.text(config),
        NAMES["svd"]: svd.text(config, base),
        NAMES["core"]: core,
    }
