"""From a profile to a lock: the Debian, conda and pip resolvers, and keeping the lock file current."""
