"""list-gpus, against the doubles of the CUDA driver and NVML."""

import re

import pytest
from gpu_doubles import environment, ids, list_gpus

UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def test_each_gpu_is_listed_with_its_bus_as_sysfs_spells_it(tmp_path):
    listed = list_gpus(environment(tmp_path, 2, name="A", memory_mb=81920, driver="1.2"))
    first, second = listed["gpus"]
    assert listed["driver"] == "1.2" and "reason" not in listed
    assert re.fullmatch(f"GPU-{UUID}", first["id"]) and first["id"] != second["id"]
    assert (first["name"], first["memory_bytes"]) == ("A (double)", 80 << 30)
    assert (first["bus"], second["bus"]) == ("fffe:a0:00.0", "fffe:a1:00.0")


def test_an_id_selects_its_gpu_whatever_the_order(tmp_path):
    env = environment(tmp_path, 3)
    a, _, c = ids(env)
    assert ids({**env, "CUDA_VISIBLE_DEVICES": f"{c},0"}) == [c, a]
    assert a not in ids(environment(tmp_path, 3, seed="another node"))


def test_a_mig_instance_has_its_own_id(tmp_path):
    (gpu,), (instance,) = (ids(environment(tmp_path, mig=mig)) for mig in (0, 1))
    assert re.fullmatch(f"MIG-{UUID}", instance) and instance[4:] != gpu[4:]


@pytest.mark.parametrize("mig", [0, 1])
def test_each_gpu_has_its_own_power_limit(tmp_path, mig):
    listed = list_gpus(environment(tmp_path, 2, mig=mig, power_limit_mw=262500, on=1))
    assert [gpu["power_limit_w"] for gpu in listed["gpus"]] == [400, 262.5]


@pytest.mark.parametrize("call", ["nvmlInit_v2", "nvmlDeviceGetEnforcedPowerLimit"])
def test_a_power_limit_that_nvml_does_not_give_is_left_out(tmp_path, call):
    (gpu,) = list_gpus(environment(tmp_path, fault=f"{call}:fail"))["gpus"]
    assert "power_limit_w" not in gpu


def test_without_nvml_the_driver_is_known_by_its_cuda(tmp_path):
    listed = list_gpus(environment(tmp_path, fault="nvmlInit_v2:fail"))
    assert re.fullmatch(r"for CUDA \d\d\.\d", listed["driver"]) and len(listed["gpus"]) == 1


@pytest.mark.parametrize("count, fault, code", [(0, "", 100), (1, "cuInit:fail", 803)])
def test_a_driver_that_fails_gives_its_reason(tmp_path, count, fault, code):
    listed = list_gpus(environment(tmp_path, count, fault=fault))
    assert listed["gpus"] == [] and f"error {code}" in listed["reason"]


def test_a_host_without_gpus_gives_a_reason():
    listed = list_gpus({"CUDA_VISIBLE_DEVICES": ""})
    assert listed["gpus"] == [] and "driver" in listed["reason"]
