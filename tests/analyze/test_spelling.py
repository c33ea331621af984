from nuscope.analyze.spelling import parse_value


def test_a_mappings_keys_may_hold_commas():
    typed = "Fe:70,Ni:30=alloy.msa, SiO2 = quartz.msa"
    expected = {"Fe:70,Ni:30": "alloy.msa", "SiO2": "quartz.msa"}
    assert parse_value("standards", [typed], "object") == expected
