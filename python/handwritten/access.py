class Snapshot:
    """What decides admission to one cluster. Asking it makes no request.

    It does not follow the cluster: fetch a new one every few minutes.
    """
