"""The examples, with their sources and licences."""

from curvewise_datasets._example import Example

_STATSMODELS = "Public domain, as stated by statsmodels, from which this copy is taken."
_MODELDATA = "MIT, the licence of the R package modeldata, from which this copy is taken."
_BOOT = "Unlimited use and distribution, the licence of the R package boot, from which this copy is taken."
_KG_PER_M3 = (
    "cement",
    "blast_furnace_slag",
    "fly_ash",
    "water",
    "superplasticizer",
    "coarse_aggregate",
    "fine_aggregate",
)

_EXAMPLES = (
    Example(
        name="gapminder",
        title="Wealth and life expectancy",
        question="How much longer do people live in richer countries?",
        source="Gapminder (gapminder.org/data): 142 countries, every five years from 1952 to 2007.",
        licence="CC0, the licence of the R package gapminder, from which this copy is taken. Credit Gapminder.",
        x="gdpPercap",
        y="lifeExp",
        cluster="country",
        label="country",
        units={"gdpPercap": "US$", "lifeExp": "years"},
        names={"gdpPercap": "GDP per person", "lifeExp": "life expectancy", "pop": "population"},
    ),
    Example(
        name="crickets",
        title="Cricket chirps and temperature",
        question="Do crickets chirp faster when it is warm, and do two species differ?",
        source="McDonald (2009), Handbook of Biological Statistics, by way of Mangiafico (2015).",
        licence=_MODELDATA,
        x="temp",
        y="rate",
        group="species",
        units={"temp": "°C"},
        names={"temp": "temperature", "rate": "chirp rate"},
    ),
    Example(
        name="nile",
        title="The flow of the Nile",
        question="Did the Nile's yearly flow change, and when?",
        source="Cobb (1978), The problem of the Nile, Biometrika 65: the flow at Aswan, 1871 to 1970.",
        licence=_STATSMODELS,
        x="year",
        y="volume",
        label="year",
        units={"volume": "10⁸ m³"},
        names={"volume": "flow"},
    ),
    Example(
        name="co2",
        title="Carbon dioxide at Mauna Loa",
        question="How does CO₂ move through the year, and over the decades?",
        source="Keeling and Whorf (2004), Carbon Dioxide Information Analysis Center: "
        "monthly means of the weekly readings, 1958 to 2001.",
        licence=_STATSMODELS,
        x="date",
        y="co2",
        units={"co2": "ppm"},
        names={"co2": "CO₂"},
        dates=("date",),
    ),
    Example(
        name="theophylline",
        title="A drug in the blood",
        question="After one oral dose, when does the concentration peak, and how fast does it fall?",
        source="Robert Upton's study of twelve subjects, reported by Boeckmann and others.",
        licence="MIT, the licence of the R package medicaldata, from which this copy is taken.",
        x="Time",
        y="conc",
        cluster="Subject",
        units={"Time": "h", "conc": "mg/L", "Wt": "kg", "Dose": "mg/kg"},
        names={"Time": "time", "conc": "concentration", "Wt": "weight"},
    ),
    Example(
        name="temperature",
        title="Global temperature",
        question="How has the world's temperature changed since 1880?",
        source="NOAA: yearly means from 1880 to 2018, as differences from the mean of the 20th century.",
        licence="Public domain, as a work of the US government. This copy of the figures is taken from the R package "
        "dslabs (Artistic-2.0).",
        x="year",
        y="temp_anomaly",
        label="year",
        units={"temp_anomaly": "°C", "land_anomaly": "°C", "ocean_anomaly": "°C"},
        names={"temp_anomaly": "temperature anomaly"},
    ),
    Example(
        name="wages",
        title="Pay over a working life",
        question="After how many years of work does pay peak?",
        source="US Census Bureau, Current Population Survey of March 1988, in the extract of Bierens and Ginther "
        "(2001): the mean wage of men in full-time work, by years since leaving school.",
        licence="The survey is in the public domain, as a work of the US government. These means were computed for "
        "Curvewise from the extract in the R package AER (GPL); no row of the extract is included.",
        x="experience",
        y="wage",
        units={"experience": "years", "wage": "US$"},
        names={"wage": "weekly wage"},
    ),
    Example(
        name="calcium",
        title="Calcium uptake by cells",
        question="Does uptake level off with time, and at what level?",
        source="Howard Grimes's experiment, in Rawlings (1988), Applied Regression Analysis.",
        licence=_BOOT,
        x="time",
        y="cal",
        units={"time": "min", "cal": "nmol/mg"},
        names={"cal": "calcium uptake"},
    ),
    Example(
        name="nitrofen",
        title="A herbicide and water fleas",
        question="At what concentration does the herbicide halve the number of offspring?",
        source="Bailer and Oris (1994), Assessing toxicity of pollutants in aquatic systems, in Case Studies in "
        "Biometry: ten animals at each of five concentrations.",
        licence=_BOOT,
        x="conc",
        y="total",
        units={"conc": "µg/L"},
        names={"conc": "nitrofen concentration", "total": "number of offspring"},
    ),
    Example(
        name="concrete",
        title="Concrete as it cures",
        question="How does strength grow with age, allowing for what is in the mix?",
        source="Yeh (2006), Journal of Materials in Civil Engineering 18: 1,030 laboratory tests.",
        licence=_MODELDATA,
        x="age",
        y="compressive_strength",
        covariates=("cement", "blast_furnace_slag", "fly_ash", "water"),
        units={"age": "days", "compressive_strength": "MPa", **dict.fromkeys(_KG_PER_M3, "kg/m³")},
        names={"compressive_strength": "strength", "blast_furnace_slag": "slag", "fly_ash": "fly ash"},
    ),
    Example(
        name="anes96",
        title="Politics and the 1996 US vote",
        question="How does the chance of voting for Dole over Clinton change from left (1) to right (7)?",
        source="American National Election Studies, 1996: 944 respondents. A vote of yes is for Dole, no for Clinton.",
        licence=_STATSMODELS,
        x="selfLR",
        y="vote",
        names={"selfLR": "left–right position", "vote": "vote for Dole", "PID": "party identification"},
    ),
    Example(
        name="three_doses",
        title="Three doses of two forms (simulated)",
        question="Does the response rise with dose, and can three doses tell its shape?",
        source="Simulated, not measured: ten rows at each of the doses 0.5, 1 and 2, for a liquid and then a tablet. "
        "response = top·dose/(0.8 + dose) + noise, to one decimal, where top is 36 for the liquid and 30 for the "
        "tablet, and the noise is numpy.random.default_rng(1).normal(0, 2.5, 60).",
        licence="CC0: made for Curvewise.",
        x="dose",
        y="response",
        group="form",
        units={"dose": "mg"},
    ),
)

CATALOGUE: dict[str, Example] = {example.name: example for example in _EXAMPLES}
