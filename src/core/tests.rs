//! A turn, a request and a session, each by itself.
