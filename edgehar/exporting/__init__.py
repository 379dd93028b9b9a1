"""Write the folder that users take into their own projects."""
