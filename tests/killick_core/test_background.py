import threading

from killick_core.background import Worker, spawn


def test_jobs_run_in_order_and_outlive_one_that_fails(caplog):
    worker, done = Worker("sums"), []
    worker.submit(lambda: done.append(1))
    worker.submit(lambda: 1 / 0)
    worker.submit(lambda: done.append(2)).result(10)
    worker.close()
    assert (done, worker.pending) == ([1, 2], 0)
    assert "failed open in sums: ZeroDivisionError" in caplog.text


def test_a_full_worker_drops_new_jobs():
    worker, release, done = Worker("stuck", backlog=1), threading.Event(), []
    stuck = worker.submit(release.wait)
    assert worker.submit(lambda: done.append("dropped")).done()
    release.set()
    stuck.result(10)
    worker.submit(lambda: done.append("taken")).result(10)
    worker.close()
    assert done == ["taken"]


def test_a_spawned_job_cannot_keep_the_process_alive():
    threads = []
    spawn("once", lambda: threads.append(threading.current_thread())).result(10)
    threads[0].join(10)
    assert threads[0].daemon
    assert not threads[0].is_alive()
