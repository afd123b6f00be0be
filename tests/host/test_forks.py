from tests.support import run_python


def test_envs_made_before_fork():
    result = run_python("""
        import gc, os, signal, sys, numpy as np, dmc2gym
        options = {"num_envs": 4, "num_threads": 2}
        envs, unused = (dmc2gym.make_vec("finger-turn_easy", **options) for _ in range(2))
        envs.set_dynamics(body_mass=envs.model.body_mass * [[1], [2], [3], [4]], set_const=True)
        pool = dmc2gym.make_pool("cup-catch", **options)
        envs.reset(seed=0)

        def play():
            steps = [envs.step(np.ones((4, 2)))[0] for _ in range(20)]
            print(np.array([*steps, envs.reset()[0]]).tobytes().hex(), flush=True)

        if os.fork() == 0:
            signal.alarm(100)  # a child that hangs must not outlive the test
            play()
            del unused
            gc.collect()
            try:
                pool.reset()
            except RuntimeError as error:
                print(error, flush=True)
            pool.close()
            sys.exit(0)
        assert os.wait()[1] == 0
        play()
    """)
    child, refusal, parent = result.stdout.splitlines()
    assert child == parent and "Call make_pool in the process that uses it" in refusal
    assert result.stderr == ""
