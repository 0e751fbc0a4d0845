"""The words by which a survey's labels are understood. The rules are model-labelled.

Each is a regular expression that matches from the start of a word, and to its end where it has a `$`.
The first rule that fits a label wins.
"""

from stsepr_mesa.sources.settings import TRANSFER, UNKNOWN

_NO_ANSWER = (
    "unknown|missing|refus|don t know|dont know|not (known|stated|ascertained|applicable|reported)|"
    "no answer|prefer not|no (trip|travel)|not travel|sin (dato|informacion|respuesta|viaje)|"
    "no (sabe|responde|contesta|viaj)|ns n[cr]$|keine angabe"
)
_HOME = (
    "home$|hogar$|casa$|domicil|residen[ct]|vivienda|moradia|maison$|hause?$|zuhause|heim|wohnung|huis$|thuis"
)
_OTHER = "other|oth$|otr[oa]|outr[oa]|autre|sonstig|ander|altr[oa]|overig|something else|misc"

PURPOSE_RULES = [
    (UNKNOWN, _NO_ANSWER),
    # Such a label names both ends of a trip, and not which of them it reached.
    (None, "home ?based|hb[a-z]{1,4}$|nhb|basado en"),
    (TRANSFER, "chang.*(mode|transp|vehicle)|mode chang|transfer|tra(n)?sbordo|umstieg|correspondance"),
    ("other", "(second|other|another|holiday|nursing|care) (home|residence)"),
    ("leisure", "(friend|relative|else).* (home|house)|casa de"),
    ("home", f"(return|back|regres|volver|vuelta|retorn|retour|volta|ritorno).* ({_HOME})|(from|at) home$"),
    (
        "other",
        "escort|drop|pick|accompan|accompagn|serve pass|chauffeur|dejar|recoger|buscar(?! trabajo)|llevar|"
        "acompan|levar|bringen|holen|begleit|personal (bus|err|care|serv)|errand",
    ),
    ("work", "work ?(related|business)|(business|work) (meal|lunch|visit|trip)"),
    (
        "shop",
        "shop|grocer|buy(?! meal| service)|purchas|retail|store|market|supermar|compra|mercado|achat|"
        "einkauf|acquist|spesa|winkel|boodschap",
    ),
    (
        "other",
        "medic|health|doctor|dentist|hospital|bank|religio|worship|church|volunt|salud|saude|sante|culto",
    ),
    (
        "leisure",
        "leisure|recrea|social|visit|friend|relative|entertain|sport|exercis|work ?out|gym|eat|meal|"
        "restaura|dining|lunch|dinner|cinema|cultur|holiday|vacation|hobby|othdiscr|discretion|stroll|"
        "just walk|ocio|entreten|comer$|comida|deport|pase[oa]|ver a alguien|lazer|refeic|loisir|freizeit|"
        "besuch|svago|tempo libero|vrije tijd",
    ),
    (
        "education",
        "educa|school|stud(y|ies|ent|io)|univ|college|class(es)?$|kindergar|preschool|day ?care|"
        "child ?care|estud|escuela|escol|colegio|ecole|etude|schule|ausbildung|scuola|onderwijs",
    ),
    (
        "work",
        "work|job|commut|business|employ|(?<!post )office$|trabaj|laboral|negocio|trabalh|travail|arbeit|"
        "dienstl|lavor|werk",
    ),
    (
        "other",
        "personal|pessoa|service|post office|maint|othmaint|tramit|gestion|diligencia|erledigung|demarche",
    ),
    ("home", _HOME),
    ("other", _OTHER),
]

MODE_RULES = [
    (UNKNOWN, _NO_ANSWER),
    (
        "transit",
        "transit|public(?!.* bi[ck])|pt$|bus(es)?$|(auto|omni|mini|micro|trolley|school)bus|onibus|coach|"
        "train|tram|rail|metro|subway|underground|tube$|street ?car|cable car|ferry|[blm]rt$|"
        "park (and )?ride|(walk|drive|pnr|knr) (loc|lrf?|exp|hvy|com|fry)$|tre[nm]o?$|ferrocarril|subte|"
        "tranvia|micro$|colectivo|coletivo|collectif|commun$|[su]?bahn|strassenbahn|zug$|opnv|ov$|trein",
    ),
    (
        "other",
        "taxi|cab$|uber|lyft|tnc|ride ?(hail|shar)|remise|moto(?!r(ista| ?veh| car|i[sz]ed))|moped|"
        "scooter|(air)?plane|avion|boat",
    ),
    ("bike", "e?bik|bicy|cycl|bici|velo|fahrrad|rad$|fiets"),
    (
        "car",
        r"cars?$|carpool|auto|driv|passenger|shared ?\d|[sh]ov ?\d?$|suv$|van$|truck|pickup|"
        "(private|motor|household) veh|coche|carro|camioneta|conductor|pasajero|motorista|voiture|pkw|"
        "miv$|macchina",
    ),
    ("walk", "walk|foot|pedestrian|pie$|pe$|pied|marche|camina|andando|peaton|fuss|lopen|voet"),
    ("other", _OTHER),
]

WEEKDAY_RULES = [
    (5, "week ?end|fin de semana"),
    (0, "mon|mo$|lun|seg|maandag"),
    (1, "tue|tu$|mar|ter|di$|die|dinsdag"),
    (2, "wed|we$|mie|mer|qua|mi$|mit|woensdag"),
    (3, "thu|th$|jue|jeu|qui|gio|do$|don"),
    (4, "fri|fr$|vie|ven|sex|fre|vrijdag"),
    (5, "sat|sa$|sab|sam|sonnabend|zaterdag"),
    (6, "sun|su$|dom|dim|so$|son|zondag"),
]
