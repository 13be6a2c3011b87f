"""The clustering baselines, by the names that their records carry."""

from .bertopic import BERTopicKMeans
from .density import BERTopicDefault, EVoCDefault
from .fusion import FusedRSTC
from .iterative_classification import IterativeClassification
from .kmeans import EncoderKMeans, SmoothedKMeans, TfidfKMeans
from .linkage import SmoothedLinkage
from .mixture_vae import MixtureVAE
from .rstc import RSTC
from .sccl import SCCL
from .self_train import SelfTrain
from .stc2 import STC2
from .zero_shot import ZeroShot

BASELINES = {
    "tfidf_kmeans": TfidfKMeans,
    "kmeans": EncoderKMeans,
    "kmeans_ic": IterativeClassification,
    "stc2": STC2,
    "self_train": SelfTrain,
    "sccl": SCCL,
    "rstc": RSTC,
    "gmvae": MixtureVAE,
    "fused_rstc": FusedRSTC,
    "zero_shot": ZeroShot,
    "smoothed_kmeans": SmoothedKMeans,
    "smoothed_linkage": SmoothedLinkage,
    "bertopic": BERTopicKMeans,
    "bertopic_default": BERTopicDefault,
    "evoc": EVoCDefault,
}
