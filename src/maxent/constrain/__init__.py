"""The distribution nearest to a base that meets constraints: on a support, or on a sample's rows."""
