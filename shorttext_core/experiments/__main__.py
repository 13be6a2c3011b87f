from . import forward

if __name__ == "__main__":
    forward("__main__")
