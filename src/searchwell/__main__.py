if __name__ == "__main__":
    from searchwell.cli import main

    main()
