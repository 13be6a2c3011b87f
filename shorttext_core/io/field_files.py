"""The files of the field corpora: where each was published, and its checksum. Chapter 6."""

_NHS = "The-Strategy-Unit/pxtextmining/ba6c0a2f10ca9bb3b964b72afe6047b463095c75"
_ARGKP = "IBM/KPA_2021_shared_task/2f5e2d5ad5a387fe731da2f00b423ce1d845c5d2"
_COREFX = "dotnet/machinelearning-samples/427ccb68ab1da8f0600bf7653b5158ec1f04c3cb"
_HINT3 = "hellohaptik/HINT3/99965c892ea9a6801a87083d3861b0b04c91a4e7"
_DSTC11 = "amazon-science/dstc11-track2-intent-induction/969b95a0d7365fbc6cd0e05989f1be6b44e6680c"
_COVID_Q = "JerryWeiAI/COVID-Q/73dfa475e8a03c5c74223c2c37d85b87fae7dca7"
_XSID = "mainlp/xsid/761d926c3f2e9f6bea13192d2f39cec1d04d9777"
_SIB200 = "dadelani/sib-200/593cea88519930f776c1a4a1980b6a35b39dca57"

# File name: (repository/commit/path, SHA-256).
FIELD_FILES = {
    "field/argkp_keypoints/arguments_dev.csv": (
        f"{_ARGKP}/kpm_data/arguments_dev.csv",
        "e06b763c41606c3290ddfa414109b3d3d47331ddd322ff5e4dfa0079ec9afb1c",
    ),
    "field/argkp_keypoints/arguments_test.csv": (
        f"{_ARGKP}/test_data/arguments_test.csv",
        "0e24e1733b15647d7e967970b8c887bcf6e17cd95e1bb80f65164b543ddaa573",
    ),
    "field/argkp_keypoints/key_points_dev.csv": (
        f"{_ARGKP}/kpm_data/key_points_dev.csv",
        "328beb1551afa445518ff97c6e6706249e470571dcdc81b72713e5c05a6ff73c",
    ),
    "field/argkp_keypoints/key_points_test.csv": (
        f"{_ARGKP}/test_data/key_points_test.csv",
        "1d3d1fe6ad5a53b03727192371ac14709390d9b2f14047822371bdbc3dde4972",
    ),
    "field/argkp_keypoints/labels_dev.csv": (
        f"{_ARGKP}/kpm_data/labels_dev.csv",
        "d321711a07ca449bd1fe438fcfc55bfa478d2fdf7e8b74bd7a7394f17aff7fc4",
    ),
    "field/argkp_keypoints/labels_test.csv": (
        f"{_ARGKP}/test_data/labels_test.csv",
        "6477cf10eeb7e60c315e46b28246df946df33101b98dac90fbb49e6ce0dceec3",
    ),
    "field/corefx_issues/corefx-issues-train.tsv": (
        f"{_COREFX}/samples/CLI/MulticlassClassification_CLI/corefx-issues-train.tsv",
        "ca82f0c01da9d8009bac9434e7a59443791939b916cacf276dedcd0ab1701230",
    ),
    "field/covid_questions/final_master_dataset.csv": (
        f"{_COVID_Q}/final_master_dataset.csv",
        "4de0989656bb3a8a52bc1215ef73e6f498405036c91fcf9d30c61bc704f6f089",
    ),
    "field/de_xsid_intents/de.test.conll": (
        f"{_XSID}/data/xSID-0.7/de.test.conll",
        "3940bd10101babf1c29ae238d2c788a91e4b25b9dbd5b7a162de52cab552354b",
    ),
    "field/de_xsid_intents/de.valid.conll": (
        f"{_XSID}/data/xSID-0.7/de.valid.conll",
        "36fa82c92a5da4b53330d38f5f0c4b80b9cdafe8b0a320d4baab6e2de8f63ef8",
    ),
    "field/dstc11_insurance/test-utterances.jsonl": (
        f"{_DSTC11}/dstc11/development/test-utterances.jsonl",
        "e1f4ec45e1f916cda19e8c9b6e8dbc057df29cff0892e1e7089246b7223b3a80",
    ),
    "field/hint3_curekart/curekart_test.csv": (
        f"{_HINT3}/dataset/v2/test/curekart_test.csv",
        "47bf651cafa8b8f476ca4bea3052ee9a29c5bc6a4d841f2162f12ad16064f5a0",
    ),
    "field/hint3_curekart/curekart_train.csv": (
        f"{_HINT3}/dataset/v2/train/curekart_train.csv",
        "99620b357d20801cbbebe2823d606d1afecd9414074d97a7386aaf2493f8911f",
    ),
    "field/ja_sib200/dev.tsv": (
        f"{_SIB200}/data/annotated/jpn_Jpan/dev.tsv",
        "ee3e5718a6c241280a9fc9d7e3d4fc604023dcd66790063be8f82db2ce926ace",
    ),
    "field/ja_sib200/test.tsv": (
        f"{_SIB200}/data/annotated/jpn_Jpan/test.tsv",
        "ced64e76311d1e0e4f1d970b98f907daed78abe471a792da58301fb489a07962",
    ),
    "field/ja_sib200/train.tsv": (
        f"{_SIB200}/data/annotated/jpn_Jpan/train.tsv",
        "26ee8f4522cbc9ebed26e51818df33171646e54160c40c3388ddcf10d2145df6",
    ),
    "field/nhs_feedback/v6framework_230831.csv": (
        f"{_NHS}/datasets/v6framework_230831.csv",
        "6c90cc740f2c486a17ef89be852f13f8ca434da4e2a06254a43288de7dc39567",
    ),
}

# A local copy may be one of these, with unused columns dropped or e-mail addresses replaced.
REDACTED_CHECKSUMS = {
    "field/corefx_issues/corefx-issues-train.tsv": "c0077df61abea8dbb08f019727cb0505130529813134d8521b0c8c60f928f3b4",
    "field/dstc11_insurance/test-utterances.jsonl": "24272e5ebb693c811a664a26e7622bdb89c06c6f2584786309d93fae9c1919db",
    "field/hint3_curekart/curekart_test.csv": "4130e249eff82e9905b7ee8192df2da2d61e8ec50659534d784ef5e0fc7ff18e",
}
