"""The ECP5's PLL, with its main output as the feedback."""

from dataclasses import dataclass

from amaranth import Instance, Value

from demac_runtime.errors import RequestError

# From Lattice's ECP5 data sheet, FPGA-DS-02012, in MHz.
_LOWEST_COMPARED, _VCO, _BEST_VCO = 10, (400, 800), 600


@dataclass(frozen=True)
class Pll:
    oscillator_mhz: float
    input_divider: int
    feedback_divider: int
    output_divider: int

    @staticmethod
    def nearest(oscillator_mhz: float, wanted_mhz: float) -> "Pll":
        """The settings for the highest clock that is not above the wanted one."""
        most_divided = max(1, int(oscillator_mhz / _LOWEST_COMPARED))
        choices = [
            Pll(oscillator_mhz, before, feedback, after)
            for before in range(1, most_divided + 1)
            for feedback in range(1, 81)
            if (output := oscillator_mhz / before * feedback) <= wanted_mhz + 1e-6
            and (after := round(_BEST_VCO / output)) <= 128
            and _VCO[0] <= output * after <= _VCO[1]
        ]
        if not choices:
            raise RequestError(
                f"the PLL cannot make {wanted_mhz:g} MHz or less from {oscillator_mhz:g} MHz. Use `--clock "
                f"{oscillator_mhz / most_divided:g}` or more"
            )
        return max(choices, key=lambda pll: (round(pll.megahertz, 6), -pll.input_divider))

    @property
    def megahertz(self) -> float:
        return self.oscillator_mhz / self.input_divider * self.feedback_divider

    def instance(self, oscillator: Value, clock: Value, locked: Value) -> Instance:
        idle = ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")
        return Instance(
            "EHXPLLL",
            a_FREQUENCY_PIN_CLKI=f"{self.oscillator_mhz:g}",
            a_FREQUENCY_PIN_CLKOP=f"{self.megahertz:g}",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=self.input_divider,
            p_CLKFB_DIV=self.feedback_divider,
            p_CLKOP_DIV=self.output_divider,
            p_CLKOP_CPHASE=self.output_divider // 2 - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            i_CLKI=oscillator,
            i_CLKFB=clock,
            o_CLKOP=clock,
            o_LOCK=locked,
            **{f"i_{name}": 0 for name in idle},
            **{f"i_{name}": 1 for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
        )
