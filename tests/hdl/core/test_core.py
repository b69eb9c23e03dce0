"""The core against Unicorn, and its blocks against their models. DEMAC_SEED picks another seed."""

from demac_hdl.config import Config
from demac_hdl.core.decoder import Decoder
from demac_hdl.core.divider import Divider
from demac_hdl.core.fetch import Fetch
from demac_hdl.core.multiplier import Multiplier
from demac_hdl.core.outbound import Outbound
from demac_hdl.core.pipeline import Core
from demac_hdl.core.sequencer import Sequencer
from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.core.decoder_bench import VARIANTS
from tests.hdl.core.fetch_bench import LINES
from tests.hdl.core.space import CONFIG


@efforts
def test_core_follows_unicorn(tmp_path, effort):
    assert Assembly(core=Core(CONFIG)).run("core", ["pipeline", "faults", "timing"], tmp_path, effort) == 12


@efforts
def test_blocks_follow_their_models(tmp_path, effort):
    blocks = Assembly(
        **{name: Decoder(Config(**options)) for name, options in VARIANTS.items()},
        divider=Divider(),
        multiplier=Multiplier(),
        fetch=Fetch(Config(instruction_cache=LINES * LINE_BYTES)),
        outbound=Outbound(CONFIG),
        sequencer=Sequencer(),
    )

    assert (
        blocks.run("core", ["decoder", "arithmetic", "fetch", "outbound", "sequencer"], tmp_path, effort) == 6
    )
